"""Invented records in each platform's layout."""


def bluesky(operation="create", collection="app.bsky.feed.post", text="Rain at noon"):
    commit = {"operation": operation, "collection": collection, "rkey": "3k"}
    if operation != "delete":
        commit["record"] = {"$type": collection, "text": text}
    return {"did": "did:plc:abc", "time_us": 1, "kind": "commit", "commit": commit}


def status(content="<p>Rain at noon</p>", **fields):
    account = {"acct": "weather"}
    empty = {"spoiler_text": "", "reblog": None}
    return {"id": "11", "content": content, "account": account} | empty | fields


def tweet_v1(text="Rain at noon", **fields):
    return {"id": 1.2e18, "id_str": "1200000000000000001", "text": text} | fields


def tweet_v2(text="Rain at noon", **fields):
    return {"id": "21", "author_id": "5", "text": text} | fields


def comment(body="Rain at noon"):
    return {"id": "k1", "subreddit": "weather", "body": body}


def submission(selftext="Bring a coat"):
    return {"id": "k1", "subreddit": "weather", "title": "Rain &amp; wind", "selftext": selftext}
