from django.core.wsgi import get_wsgi_application

from scheduler_ui.folders import prepare_process

prepare_process()
application = get_wsgi_application()
