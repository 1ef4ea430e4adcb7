"""The models: settings in, a frozen fit out. `table.py` lists them."""
