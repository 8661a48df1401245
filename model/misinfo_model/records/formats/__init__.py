"""One module for each kind of file. `opening` chooses among them."""
