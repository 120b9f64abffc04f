"""Adds and removes what the app puts outside its folder: login item, timer and hook."""
