"""Networks that look at one window, box or clip at a time: the two papers', and classifiers of a user's own calls."""
