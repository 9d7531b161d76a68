"""Keywords by location: FluxCube, and the blend that forecasts them."""
