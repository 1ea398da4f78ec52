"""A Django site with middleware, a database and templates, for gunicorn to serve."""

import os

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse
from django.template import engines
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="for tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.gzip.GZipMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
    ],
)
django.setup()

PAGE = engines["django"].from_string(
    "{% for item in items %}<li>{{ item.name|title }} {{ item.price|floatformat:2 }}{% endfor %}"
)


class Item(models.Model):
    name = models.CharField(max_length=40)
    price = models.FloatField()

    class Meta:
        app_label = "shop"


def work(request, number):
    items = Item.objects.filter(name__contains=number % 10).order_by("-price")[: 20 + number % 30]
    return HttpResponse(PAGE.render({"items": items}, request), headers={"Worker": os.getpid()})


with connection.schema_editor() as editor:
    editor.create_model(Item)
Item.objects.bulk_create(Item(name=f"item {i}", price=i * 7 % 101 / 3) for i in range(500))
urlpatterns = [path("<int:number>", work)]
application = get_wsgi_application()
