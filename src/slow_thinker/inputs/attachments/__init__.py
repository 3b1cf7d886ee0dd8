"""Attachments: from the files, folders and patterns that a user names to the text that the models read."""
