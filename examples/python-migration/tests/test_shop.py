import unittest

from shop import boxes, mail, prices


class ShopTest(unittest.TestCase):
    def test_label(self):
        self.assertEqual(prices.label(1205), "$12.05")

    def test_subject(self):
        self.assertEqual(mail.subject(42, "Ada"), "Order #00042 for Ada")

    def test_loose(self):
        self.assertEqual(boxes.loose(14, 6), 2)
