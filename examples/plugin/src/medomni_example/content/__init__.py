"""A content folder, in the same layout as that of a workspace."""
