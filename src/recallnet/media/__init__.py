"""Files, and the pictures, sounds and text in them."""
