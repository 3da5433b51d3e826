"""What every layer needs: errors, typed params, atomic files, progress and stable hashing."""
