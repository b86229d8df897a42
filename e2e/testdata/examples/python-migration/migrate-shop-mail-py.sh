cat >shop/mail.py <<'END'
def subject(order, name):
    return f"Order #{order:05d} for {name}"
END
