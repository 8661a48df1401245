"""Each platform's reader takes a record's JSON value and returns its posts.

It returns [] for a record that it knows to be no post, and None for one that it does not know.
"""
