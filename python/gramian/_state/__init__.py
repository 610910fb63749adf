"""The plain, versioned state in which models are stored, by `gramian.save` and by pickle alike.

A state is a tree of dicts, lists, numbers, strings and arrays. `records` reads and checks one, and
`migrations` brings an old one up to date. docs/file-formats.md specifies the fields.
"""
