"""The admin's look. The accent is blue because violet marks what an agent did."""

_BLUE = {
    "50": "#eff6ff",
    "100": "#dbeafe",
    "200": "#bfdbfe",
    "300": "#93c5fd",
    "400": "#60a5fa",
    "500": "#4f92fa",
    "600": "#2563eb",
    "700": "#1d4ed8",
    "800": "#1e40af",
    "900": "#1e3a8a",
    "950": "#172554",
}

UNFOLD = {
    "SITE_TITLE": "Integration CMS",
    "SITE_HEADER": "Integration CMS",
    "SITE_SYMBOL": "hub",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/hub/icon.svg"}],
    "SHOW_LANGUAGES": True,
    "COLORS": {"primary": _BLUE},
    "STYLES": ["/static/hub/hub.css"],
    "SCRIPTS": ["/static/hub/hub.js"],
}
