"""Studies of the ad-auctions game."""

GAME = "ad-auctions"
