"""Passing peers' messages to the loop, and its answers back, when a clock says so."""
