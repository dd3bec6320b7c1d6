"""What both packages need: errors, settings, imports, files and the choice of back end."""
