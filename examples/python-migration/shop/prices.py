def label(cents):
    return "$%d.%02d" % (cents // 100, cents % 100)
