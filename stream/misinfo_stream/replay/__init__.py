"""An archive or a file of posts, to a report.

`recording` reads it. Its judgements come from `saved` (the model, at most once) or from `live` (a
running worker), and `review` sets them beside the posts and their labels.
"""
