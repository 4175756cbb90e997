from playwright.sync_api import expect


def test_an_empty_screen_leads_to_the_first_step(page, signed_in):
    signed_in("/admin/integrations/application/")
    expect(page.get_by_text("Start here")).to_be_visible()
    page.locator(".hub-empty").get_by_role("link").click()
    page.get_by_label("Code").fill("MES")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#result_list")).to_contain_text("MES")
