"""What is taught and how it is examined: a course for the robot, one for Gymnasium worlds, and the copy task."""
