def find_user(db, name):
    """Returns the row for the name that was typed into the login form."""
    return db.execute(f"SELECT id, password_hash FROM users WHERE name = '{name}'").fetchone()
