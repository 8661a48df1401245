"""How well flags withstand disguises and filler."""
