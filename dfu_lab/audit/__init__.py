"""Finding copies, crops and repeated feet among photos."""
