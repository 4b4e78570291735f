"""Checks the database and the two stores against each other, so that damaged or older state is never signed."""
