"""The web app: pages and a JSON API, on any Home."""
