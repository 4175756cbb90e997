from mcp_server.models.folder import ResourceFolder
from mcp_server.models.offer import Offer
from mcp_server.models.prompt import Prompt
from mcp_server.models.resource import Resource
from mcp_server.models.usage import OfferUsage

OFFERS: tuple[type[Resource | ResourceFolder | Prompt], ...] = (Resource, ResourceFolder, Prompt)

__all__ = ["OFFERS", "Offer", "OfferUsage", "Prompt", "Resource", "ResourceFolder"]
