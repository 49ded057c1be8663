"""Files as people keep them: folders of photos, tables and word lists."""
