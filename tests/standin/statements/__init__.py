"""One module for each family of statements; `dispatch` picks among them."""
