def loose(items, per_box):
    return items % per_box
