cat >shop/prices.py <<'END'
def label(cents):
    return f"${cents // 100}.{cents % 100:02d}"
END
