"""Moves versions with a project's own manager: npm, pnpm or Yarn."""
