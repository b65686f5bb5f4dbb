"""What the user has yet to be told of an upgrade: here, that a book's corporate actions are read by evidence."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table("pending_notices", sa.Column("name", sa.Text, primary_key=True))
    op.execute("INSERT INTO pending_notices SELECT DISTINCT 'corporate_actions' FROM book_entries WHERE book = 'real'")
