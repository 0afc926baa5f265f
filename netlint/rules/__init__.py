"""The text of each rule: one Markdown file per code."""
