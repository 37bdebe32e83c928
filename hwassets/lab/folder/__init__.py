"""What lies where in a lab's folder, and how it is read: the settings, the SQL files and the snapshots."""
