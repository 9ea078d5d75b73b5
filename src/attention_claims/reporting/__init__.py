"""Results for people: the terminal, Markdown and figures. No judge reads from here."""
