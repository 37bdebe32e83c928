"""How results are written for people: the terminal, row formats, Markdown, LaTeX, short names and the look of plots."""
