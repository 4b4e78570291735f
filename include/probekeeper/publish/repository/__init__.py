"""The TUF repository, which offers the current release to any stock TUF client."""
