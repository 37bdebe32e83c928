"""What PIM programs, targets and reports are in memory, and how they are parsed. Nothing here judges them."""
