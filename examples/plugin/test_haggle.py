from bidhall_games.contract import check_game


def test_haggle_satisfies_contract():
    check_game("haggle")
