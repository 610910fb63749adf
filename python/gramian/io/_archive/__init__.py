"""The file of `gramian.save`, which holds no pickle. docs/file-formats.md is the specification."""
