"""The example clusters. Their jobs are made up, and the simulator works out all that became of them."""
