from django.contrib.auth.models import User

from integrations.models import Definition, Proposal
from integrations.packs.proposals import apply_or_propose
from tests import factories
from tests.admin.suite import ScreenSuite
from tests.configuration.agent import engineer, pack


def proposal_for(data, note=""):
    root, _created = User.objects.get_or_create(username="root", is_superuser=True)
    return apply_or_propose(root, data, note=note)[1]


class TestProposals(ScreenSuite):
    model = Proposal

    def make(self, interface, name):
        application = interface.application.code
        factories.delivery(factories.connection(application=application), name)
        return proposal_for(pack(application, deliveries=[{"code": name, "description": "Better."}]))

    def test_one_that_also_touches_another_interface_is_not_shown(self, client, rows):
        both = [pack(code, retention_days=2)["applications"][0] for code in ("MINE", "THEIRS")]
        proposal = proposal_for({"pack": 1, "applications": both})
        self.sign_in(client, "partial")
        assert "THEIRS" not in client.get(self.url).text
        self.assert_out_of_reach(client, proposal, "THEIRS")

    def test_a_person_bounded_to_its_interface_applies_it(self, client, rows):
        client.force_login(engineer(interfaces=[self.inside]))
        answer = client.post(self.screen.url("action", rows[0].pk, "apply"), follow=True)
        assert "Proposal applied: 0 new, 1 changed" in answer.text
        assert Definition.objects.get(code="NEAR_ROW").description == "Better."

    def test_the_agents_text_stays_text_and_hides_nothing(self, client, rows):
        entry = {"code": "NEAR_ROW", "description": "<b>bold</b> \u202e052"}
        proposal = proposal_for(pack("MINE", deliveries=[entry]), note="<script>x</script>\u200b")
        self.sign_in(client, "full")
        text = client.get(self.screen.url("change", proposal.pk)).text
        assert "&lt;b&gt;bold&lt;/b&gt; \\u202e052" in text
        assert "&lt;script&gt;x&lt;/script&gt;\\u200b" in text
