"""All that a suite imports or gets as a fixture."""
