from integrations.models import Application, Interface
from tests import factories
from tests.admin.suite import ScreenSuite


class TestApplications(ScreenSuite):
    model = Application

    def make(self, interface, name):
        interface.application.name = name
        return factories.saved(interface.application)


class TestInterfaces(ScreenSuite):
    model = Interface
    also_needs = ("view_application",)

    def make(self, interface, name):
        interface.code = name
        return factories.saved(interface)
