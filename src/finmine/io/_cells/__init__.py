"""From bytes to cells: files, their formats, their headers and the marks in their numbers."""
