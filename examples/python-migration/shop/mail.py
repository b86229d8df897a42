def subject(order, name):
    return "Order #%05d for %s" % (order, name)
