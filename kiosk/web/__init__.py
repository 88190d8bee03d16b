"""The front desk: pages that ask and show, over the same operations as the commands."""
