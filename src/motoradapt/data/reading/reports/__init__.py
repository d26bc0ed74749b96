"""What people reported beside the reach: their aim, and where they felt their hand."""
