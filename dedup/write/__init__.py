"""The survivors, the removal table, and the folder that holds them."""
