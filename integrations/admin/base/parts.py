from typing import Any

from integrations.admin.base.forms import ConfigForm


class ApplicationPartForm(ConfigForm):
    """For what is created in an Application and stays there."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["application"].disabled = self.instance.pk is not None
        self.offer_the_only_choice("application")
