"""The WSGI application, for a server other than `scheduler-ui serve`."""

from django.core.wsgi import get_wsgi_application

from scheduler_ui.runtime.folders import prepare_process

prepare_process()
application = get_wsgi_application()
